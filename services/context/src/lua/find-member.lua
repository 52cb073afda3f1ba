-- input    uid
-- returns  { "member", its id }, { "removed" }, or { "unknown" } if Redis has no record of either

-- @include ./members.lua

local member = load_member(input.uid)
if member then
  return { 'member', member.id }
end
return { was_removed(input.uid) and 'removed' or 'unknown' }
