-- returns  every release, as JSON. See releases.lua.

return redis.call('HVALS', key('releases'))
