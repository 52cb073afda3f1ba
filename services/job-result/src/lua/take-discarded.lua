-- Forgets the segments that the file service has deleted, and lists the next to delete.
--
-- input    deleted: hashes
-- returns  hashes

for _, sha256 in ipairs(input.deleted) do
  redis.call('ZREM', key('discarded'), sha256)
end
return redis.call('ZRANGE', key('discarded'), 0, 199)
