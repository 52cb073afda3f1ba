-- Replaces the modules of one source. Their bundles are kept for as long as they are listed.
--
-- input    source; modules: { name, JSON }...; hashes: their bundles, each once
-- returns  how many modules it had before
--
-- modules                hash: name -> Module, as JSON
-- module-names           sorted set, in the order of its members: the same names
-- source:NAME:modules    set: the names that belong to a source
-- source:NAME:contents   set: the contents on which it has a hold (see grant.lua)

-- @include ./holds.lua

local names, contents = key('source', input.source, 'modules'), key('source', input.source, 'contents')
local before = redis.call('SMEMBERS', names)
-- The first write must add data, so that a full Redis refuses the whole script.
redis.call('SADD', names, '')
for _, name in ipairs(before) do
  redis.call('HDEL', key('modules'), name)
  redis.call('ZREM', key('module-names'), name)
end
release_holds(contents)
redis.call('UNLINK', names)

for _, entry in ipairs(input.modules) do
  redis.call('HSET', key('modules'), entry[1], entry[2])
  redis.call('ZADD', key('module-names'), 0, entry[1])
  redis.call('SADD', names, entry[1])
end
for _, hash in ipairs(input.hashes) do
  redis.call('SADD', contents, hash)
  redis.call('HINCRBY', key('holds'), hash, 1)
end
return #before
