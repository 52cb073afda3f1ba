-- input    job; cursor: "0" for the first page
-- returns  { the next cursor, or "0" after the last page, { uid, run, uid, run... } }
-- refuses  NOT_FOUND

-- @include ./jobs.lua

if not load_job(input.job) then
  return no_such_job()
end
return redis.call('HSCAN', key('job', input.job, 'runs'), input.cursor, 'COUNT', 1000)
