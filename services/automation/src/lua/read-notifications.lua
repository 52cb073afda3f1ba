-- input    name, or none for all
-- returns  { { its record, its status as { field, value... }, how many messages wait, the oldest if `name` is given }... }

local found = {}
for _, name in ipairs(input.name and { input.name } or redis.call('HKEYS', key('notifications'))) do
  local record, outbox = redis.call('HGET', key('notifications'), name), key('outbox', name)
  if record then
    local oldest = input.name and redis.call('LINDEX', outbox, 0) or false
    table.insert(found, { record, redis.call('HGETALL', key('notification', name)), redis.call('LLEN', outbox), oldest })
  end
end
return found
