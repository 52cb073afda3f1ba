-- input    before: a job's number, or nothing to begin with the newest; count
-- returns  jobs, newest first

local jobs = {}
local before = input.before and '(' .. input.before or '+inf'
for i, id in ipairs(redis.call('ZREVRANGEBYSCORE', key('jobs'), before, 0, 'LIMIT', 0, input.count)) do
  jobs[i] = redis.call('HGET', key('job', id), 'job')
end
return jobs
