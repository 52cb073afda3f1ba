-- Lets some members fetch some contents for a while.
--
-- input    id; uids; hashes; ttlMs
--
-- grant:ID   set: "member:UID" and "content:SHA256". It expires by itself.

local grant = key('grant', input.id)
for _, uid in ipairs(input.uids) do
  redis.call('SADD', grant, 'member:' .. uid)
end
for _, hash in ipairs(input.hashes) do
  redis.call('SADD', grant, 'content:' .. hash)
end
redis.call('PEXPIRE', grant, input.ttlMs)
