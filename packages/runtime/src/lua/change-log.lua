-- A service's log of changes.
--
-- changes   stream: `kind`, and then the service's own fields. The channel `wake` says when it has grown.
--           It is kept to a number of entries here, and to a size by trim-log.lua.

local log_grew = false

local function log_change(kind, ...)
  local id = redis.call('XADD', key('changes'), 'MAXLEN', '~', 100000, '*', 'kind', kind, ...)
  if not log_grew then
    log_grew = true
    redis.call('PUBLISH', key('wake'), 'changes')
  end
  return id
end
