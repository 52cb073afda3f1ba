-- Adds to the audit log.
--
-- input    entries: { json, members: the number of a blob }...
-- blobs    lists of ids, deflated

-- @include ./audit.lua

for _, entry in ipairs(input.entries) do
  append_audit(entry.json, entry.members and blob(entry.members) or '')
end
