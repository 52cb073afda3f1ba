-- Removes releases, and ends their holds. See put-release.lua for the keys.
--
-- input    names: "VERSION/ARCH"...

-- @include ./holds.lua

for _, name in ipairs(input.names) do
  redis.call('HDEL', key('releases'), name)
  release_holds(key('release', name, 'contents'))
end
