-- Changes the labels of all the given members, or of none.
--
-- input    uids; set: labels to add or replace; remove: keys; limit: labels for one member
-- refuses  INVALID_ARGUMENT if a member would pass the limit
-- emits    labelled, for each member that changed

local changed = {}
for _, uid in ipairs(input.uids) do
  local member = load_member(uid)
  if member then
    local differs = false
    local function put(name, value)
      differs = differs or member.labels[name] ~= value
      member.labels[name] = value
    end
    for _, name in ipairs(input.remove) do put(name, nil) end
    for name, value in pairs(input.set) do put(name, value) end

    local count = 0
    for _ in pairs(member.labels) do count = count + 1 end
    if count > input.limit then
      return refuse('INVALID_ARGUMENT', member.id .. ' would have ' .. count .. ' labels, and the limit is ' .. input.limit)
    end
    if differs then table.insert(changed, member) end
  end
end

for _, member in ipairs(changed) do
  save_member(member, 'labelled')
end
