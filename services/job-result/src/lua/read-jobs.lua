-- input    jobs: ids
-- returns  those of the jobs that exist

local jobs = {}
for _, id in ipairs(input.jobs) do
  jobs[#jobs + 1] = redis.call('HGET', key('job', id), 'job') or nil
end
return jobs
