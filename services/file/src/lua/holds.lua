-- Ends the holds on the contents in a set, and deletes the set. See grant.lua for the keys.

local function release_holds(set)
  for _, hash in ipairs(redis.call('SMEMBERS', set)) do
    if redis.call('HINCRBY', key('holds'), hash, -1) == 0 then
      redis.call('HDEL', key('holds'), hash)
      -- A job that is being published at this moment may still want it.
      redis.call('ZADD', key('contents'), now, hash)
    end
  end
  redis.call('UNLINK', set)
end
