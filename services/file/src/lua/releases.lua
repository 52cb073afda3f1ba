-- Releases of the agent. Their archives and installers are kept for as long as they are listed.
--
-- releases                      hash: "VERSION/ARCH" -> the release, as JSON (StoredRelease in release-store.ts)
-- release:VERSION/ARCH:contents set: the contents on which it has a hold (see grant.lua)

-- @include ./holds.lua

local function delete_release(name)
  redis.call('HDEL', key('releases'), name)
  release_holds(key('release', name, 'contents'))
end
