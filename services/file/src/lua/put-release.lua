-- Adds a release. The one that the mesh packed of its present version gives way to any other, and the rest to none.
--
-- input    release; ownVersion; limit: how many there may be
-- returns  the release that is now stored for its version and architecture
-- refuses  ALREADY_EXISTS; RESOURCE_EXHAUSTED
--
-- releases                        hash: "VERSION/ARCH" -> the release, as JSON (StoredRelease in release-store.ts)
-- release:VERSION/ARCH:contents   set: its archive and its installer, on which it has a hold (see grant.lua)

-- @include ./holds.lua

local release = input.release
local name = release.version .. '/' .. release.arch
local known = read_json(key('releases'), name)
if known and not (known.build and known.version == input.ownVersion) then
  if release.build or known.sha256 == release.sha256 then
    return cjson.encode(known)
  end
  return refuse('ALREADY_EXISTS', 'the mesh has another archive of ' .. release.version .. ' for ' .. release.arch ..
    ': give this one a new version, or first run `muster release remove ' .. release.version .. '`')
end
if not known and not release.build and redis.call('HLEN', key('releases')) >= input.limit then
  return refuse('RESOURCE_EXHAUSTED', 'the mesh has ' .. input.limit .. ' archives, which is the limit: remove a release')
end

release.addedAt = wall
-- The first write must add data, so that a full Redis refuses the whole script.
write_json(key('releases'), name, release)
local contents = key('release', name, 'contents')
release_holds(contents)
for _, hash in ipairs({ release.sha256, release.installerSha256 }) do
  redis.call('HINCRBY', key('holds'), hash, redis.call('SADD', contents, hash))
end
return cjson.encode(release)
