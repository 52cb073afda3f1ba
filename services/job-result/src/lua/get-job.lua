-- input    job
-- returns  { the job, its whole target, its invocation or nil if that has been erased, its KeptCall or nil }
-- refuses  NOT_FOUND

-- @include ./jobs.lua

local fields = redis.call('HMGET', key('job', input.job), 'job', 'target', 'invocation', 'kept')
return fields[1] and fields or no_such_job()
