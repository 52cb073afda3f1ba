-- Adds a part to a recording, unless another has been added since the caller read its head.
--
-- input    id, sha256: the part's; head: the recording's, with this part; retentionMs
-- returns  1 if it was added
--
-- recordings           hash: tunnel id -> its head, as JSON (Head in recording-store.ts)
-- recording:ID         list: the hashes of its parts
-- recording-expiries   sorted set: tunnel id -> when it is deleted

local parts = key('recording', input.id)
if redis.call('LLEN', parts) ~= input.head.parts - 1 then
  return 0
end
redis.call('RPUSH', parts, input.sha256)
write_json(key('recordings'), input.id, input.head)
redis.call('ZADD', key('recording-expiries'), now + input.retentionMs, input.id)
return 1
