-- Adds to the audit log. Nothing changes an entry, and only its age or the log's size removes it.
--
-- input    entries: { json, members: the number of a blob }...
-- blobs    lists of ids, deflated
--
-- audit   stream: `entry`, as JSON, `members`, and when it was stored, as `wall` and `steady`. Its id will
--         not do for that, since ids stand still after the clock has stepped back.

for _, entry in ipairs(input.entries) do
  local members = entry.members and blob(entry.members) or ''
  redis.call('XADD', key('audit'), '*', 'entry', entry.json, 'members', members, 'wall', wall, 'steady', now)
end
