-- Reads the ScopeFields (see stored.ts) of some jobs.
--
-- input    jobs
-- returns  for each job: { its `asks` }, or { nil, its invocation } if an earlier release stored it

local rows = {}
for i, id in ipairs(input.jobs) do
  local asks = redis.call('HGET', key('job', id), 'asks')
  rows[i] = { asks, not asks and redis.call('HGET', key('job', id), 'invocation') }
end
return rows
