-- Removes members for good and has their streams ended. A member with finalizers is only marked as removing.
--
-- input    uids; force: whether to ignore finalizers
-- returns  { the ids of those that are gone, their uids, the ids of those that wait }
-- emits    removed, removing

-- @include ./members.lua

local ids, uids, waiting = {}, {}, {}
for _, uid in ipairs(input.uids) do
  local member = load_member(uid)
  if member and has_finalizers(member) and not input.force then
    table.insert(waiting, member.id)
    if not member.removing then
      member.removing = true
      save_member(member, 'removing')
    end
  elseif member then
    delete_member(member)
    table.insert(ids, member.id)
    table.insert(uids, uid)
  end
end
return { ids, uids, waiting }
