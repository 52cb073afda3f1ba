-- Starts the retention time of some contents again, before they are looked for or put in place.
--
-- input    hashes
-- refuses  UNAVAILABLE if one is being deleted at this moment

for _, hash in ipairs(input.hashes) do
  if redis.call('ZSCORE', key('doomed'), hash) then
    return refuse('UNAVAILABLE', 'the content ' .. hash .. ' has expired and is being deleted: send it again in a moment')
  end
end
for _, hash in ipairs(input.hashes) do
  redis.call('ZADD', key('contents'), now, hash)
end
