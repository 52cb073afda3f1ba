-- The audit log. Nothing changes an entry, and only its age or the log's size removes it.
--
-- audit   stream: `entry`, as JSON, `members`, and when it was stored, as `wall` and `steady`. Its id will
--         not do for that, since ids stand still after the clock has stepped back.

-- `members` is a long list of ids, deflated, or "" if the JSON has them.
local function append_audit(json, members)
  redis.call('XADD', key('audit'), '*', 'entry', json, 'members', members, 'wall', wall, 'steady', now)
end
