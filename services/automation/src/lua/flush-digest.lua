-- Makes one message of a digest, once nothing has been added to it for a while.
--
-- input    kind; notice, without its event; type, of that event; quietMs; longestMs; maxNames; limit
-- returns  when to ask again, or nil if the digest is gone
--
-- reported-offline   set: the ids of the members that a message has called offline, until they are back

-- @include ./outbox.lua

local digest, times_key = key('digest', input.kind), key('digest', input.kind, 'times')
local times = redis.call('HMGET', times_key, 'first', 'last')
local due = times[1] and math.min(times[1] + input.longestMs, times[2] + input.quietMs)
if due and due > now then
  return due
end

local entries, names, total = redis.call('HGETALL', digest), {}, 0
for i = 1, #entries, 2 do
  table.insert(names, entries[i])
  total = total + entries[i + 1]
  if input.kind == 'offline' then
    redis.call('SADD', key('reported-offline'), entries[i])
  end
end
redis.call('UNLINK', digest, times_key)
if #names > 0 then
  table.sort(names)
  local named = { unpack(names, 1, math.min(#names, input.maxNames)) }
  input.notice.event = cjson.encode({ type = input.type, names = named, count = #names, total = total })
  notify(input.notice, input.limit)
end
