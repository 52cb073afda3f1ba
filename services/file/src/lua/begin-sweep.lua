-- Renews the grants that are needed, and picks what nothing has needed for the retention time. Each
-- content is given to one sweeper, and to another only if that one has not finished in a minute.
--
-- input    open: the ids of the grants that are needed; retentionMs; sensitiveRetentionMs
-- returns  { grants whose deliveries are to be deleted, contents to be deleted }

local function due(index, after_ms)
  return redis.call('ZRANGEBYSCORE', key(index), 0, now - after_ms, 'LIMIT', 0, 1000)
end

for _, id in ipairs(input.open) do
  redis.call('ZADD', key('grants'), 'XX', now, id)
  redis.call('ZADD', key('sensitive-grants'), 'XX', now, id)
end

local grants = due('grants', input.retentionMs)
for _, id in ipairs(due('sensitive-grants', math.min(input.sensitiveRetentionMs, input.retentionMs))) do
  table.insert(grants, id)
end
for _, id in ipairs(grants) do
  for _, right in ipairs(redis.call('SMEMBERS', key('grant', id))) do
    local hash = right:match('^content:(.*)')
    if hash and redis.call('HINCRBY', key('holds'), hash, -1) == 0 then
      redis.call('HDEL', key('holds'), hash)
      redis.call('ZADD', key('contents'), 'NX', 0, hash)
    end
  end
  redis.call('UNLINK', key('grant', id), key('delivered', id), key('offers', id))
end

local doomed = due('doomed', 60000)
for _, hash in ipairs(due('contents', input.retentionMs)) do
  -- A content that a grant still holds returns to this list when its last grant is deleted.
  redis.call('ZREM', key('contents'), hash)
  if redis.call('HEXISTS', key('holds'), hash) == 0 then
    table.insert(doomed, hash)
  end
end
for _, hash in ipairs(doomed) do
  redis.call('ZADD', key('doomed'), now, hash)
end
return { grants, doomed }
