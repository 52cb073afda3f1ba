-- Forgets what a sweep has deleted.
--
-- input    grants; hashes

for _, id in ipairs(input.grants) do
  redis.call('ZREM', key('grants'), id)
  redis.call('ZREM', key('sensitive-grants'), id)
end
for _, hash in ipairs(input.hashes) do
  redis.call('ZREM', key('doomed'), hash)
  redis.call('DEL', key('uploaders', hash))
end
