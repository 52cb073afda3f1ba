-- Stores a grant, or adds to one. It keeps its contents for as long as it exists.
--
-- input    id; rights; hashes; sensitive
--
-- grant:ID          set: its rights (see Right in file-store.ts), and "content:SHA256"
-- grants            sorted set: id -> when it was last known to be needed
-- sensitive-grants  the same, for those that are kept only briefly
-- delivered:ID      hash: member id -> how many bytes it has sent under the grant
-- holds             hash: SHA-256 -> how many grants, holds and sources of modules name it
-- contents          sorted set: SHA-256 -> when it was last uploaded or asked for
-- doomed            sorted set: SHA-256 -> when its deletion began

local grant = key('grant', input.id)
redis.call('ZADD', key(input.sensitive and 'sensitive-grants' or 'grants'), now, input.id)
for _, right in ipairs(input.rights) do
  redis.call('SADD', grant, right)
end
for _, hash in ipairs(input.hashes) do
  redis.call('HINCRBY', key('holds'), hash, redis.call('SADD', grant, 'content:' .. hash))
  if input.sensitive then
    -- The content is then deleted with its last grant, and not a retention time after its upload.
    redis.call('ZREM', key('contents'), hash)
  end
end
