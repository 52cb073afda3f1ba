-- Deletes sessions and links.
--
-- input    hashes

-- @include ./sessions.lua

for _, hash in ipairs(input.hashes) do
  delete_session(hash)
end
