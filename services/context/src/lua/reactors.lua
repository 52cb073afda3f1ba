-- Reactors. Their progress is not stored on the members, so that saving it cannot undo a change of a member.
--
-- reactors                  hash: name -> { holder, address, heldUntil }
-- reactor:NAME:progress     hash: whatever the reactor keeps
-- reactor:NAME:finalizers   set: the uids of the members that have had its finalizer, until it is released

-- @include ./members.lua

local function load_reactor(name)
  return read_json(key('reactors'), name)
end

-- Returns whether that removed the member.
local function set_finalizer(name, uid, wanted)
  local member = load_member(uid)
  if member and member.removing and wanted then
    return false
  end
  redis.call(member and wanted and 'SADD' or 'SREM', key('reactor', name, 'finalizers'), uid)
  if not member or ((member.finalizers or {})[name] or false) == wanted then
    return false
  end
  member.finalizers = member.finalizers or {}
  member.finalizers[name] = wanted or nil
  if member.removing and not has_finalizers(member) then
    delete_member(member)
    return true
  end
  save_member(member, 'finalizers')
  return false
end
