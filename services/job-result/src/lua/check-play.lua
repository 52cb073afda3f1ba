-- input    job; owner: the uid of the caller's token; uid: the member's
-- returns  1 if the job is a play of this token on this member that is under way, else 0

local job = read_json(key('job', input.job), 'job')
local is_open = job and job.play and job.owner == input.owner and not job.finishedAt
return is_open and redis.call('HEXISTS', key('job', input.job, 'runs'), input.uid) or 0
