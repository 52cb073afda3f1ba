-- Forgets the recordings whose files have been deleted, and lists more whose time is up.
--
-- input    deleted: their ids
-- returns  ids

for _, id in ipairs(input.deleted) do
  redis.call('UNLINK', key('recording', id))
  redis.call('HDEL', key('recordings'), id)
  redis.call('ZREM', key('recording-expiries'), id)
end
return redis.call('ZRANGEBYSCORE', key('recording-expiries'), 0, now, 'LIMIT', 0, 100)
