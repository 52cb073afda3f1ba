-- returns  every release, as JSON. See put-release.lua.

return redis.call('HVALS', key('releases'))
