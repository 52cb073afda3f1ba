-- input    job; uid: a context's; gateway: an agent's
-- returns  1 if the job installs an agent, and that gateway is running it on that context, else 0

local job = read_json(key('job', input.job), 'job')
local run = job and job.installs and not job.cancelled and read_json(key('job', input.job, 'runs'), input.uid)
local is_under_way = run and run.gateway == input.gateway and (run.status == 'sent' or run.status == 'running')
return is_under_way and 1 or 0
