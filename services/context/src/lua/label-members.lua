-- Changes the labels or the annotations of all the given members, or of none.
--
-- input    uids; edits and limits, as for `edit`
-- returns  the ids of the members that changed
-- refuses  INVALID_ARGUMENT if a member would pass a limit
-- emits    labelled or annotated, for each member that changed

-- @include @muster/runtime/lua/edit.lua
-- @include ./members.lua

local changed = {}
for _, uid in ipairs(input.uids) do
  local member = load_member(uid)
  if member then
    local differs, problem = edit(member, input.edits, input.limits)
    if problem then
      return refuse('INVALID_ARGUMENT', problem)
    end
    if differs then table.insert(changed, member) end
  end
end

local ids = {}
for i, member in ipairs(changed) do
  ids[i] = member.id
  save_member(member, input.edits.labels and 'labelled' or 'annotated')
end
return ids
