-- Adds to the audit log. Nothing changes an entry, and only its age removes it.
--
-- input    entries: { json, members: the number of a blob }...
-- blobs    lists of ids, deflated
--
-- audit   stream: `entry`, as JSON, and `members`

for _, entry in ipairs(input.entries) do
  redis.call('XADD', key('audit'), '*', 'entry', entry.json, 'members', entry.members and blob(entry.members) or '')
end
