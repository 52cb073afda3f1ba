-- Takes a store from format 1 to format 2, a step at a time. The first step raises the format, so that no replica of
-- the first release starts again. The others index the jobs that were there before, newest first.
--
-- input    raise: whether to raise the format, if it is still 1; index: whether to go on to index some jobs
-- returns  "old", "indexing" or "done"
--
-- unindexed   the number of the newest job that may not be indexed yet, until all are

-- @include ./jobs.lua
-- @include ./indexes.lua

local BATCH_JOBS = 200
-- In runs and events.
local BATCH_WORK = 5000

if not has_indexes() then
  if not input.raise then
    return 'old'
  end
  redis.call('SET', key('format'), 2)
  redis.call('SET', key('unindexed'), '+inf')
end
local newest = redis.call('GET', key('unindexed'))
if not newest or not input.index then
  return newest and 'indexing' or 'done'
end

-- The first release kept a run's result in the events alone. This copies the results from some more events, and leaves
-- the cursor of the rest in `job.unread`. Returns how many it has read.
local function summarise_more(job)
  local entries = redis.call('XRANGE', key('job', job.id, 'events'), job.unread, '+', 'COUNT', BATCH_WORK)
  for _, entry in ipairs(entries) do
    local event = cjson.decode(entry[2][2])
    if event.type == 'result' then
      local uid = uid_in(job, event.agent)
      local run = read_json(key('job', job.id, 'runs'), uid)
      run.result = summary_of(event, entry[1])
      write_json(key('job', job.id, 'runs'), uid, run)
    end
  end
  job.unread = #entries == BATCH_WORK and entries[#entries][1] or nil
  return #entries
end

local ids, work = redis.call('ZREVRANGEBYSCORE', key('jobs'), newest, 0, 'LIMIT', 0, BATCH_JOBS), 0
for _, id in ipairs(ids) do
  local job = load_job(id)
  if not job.sequence then
    index_job(job)
    each_run(job, function(uid, run)
      index_run(job, uid, run, true)
    end)
    queue_large_output(job)
    job.unread, work = '-', work + job.total
  end
  if job.unread then
    work = work + summarise_more(job)
    write_json(key('job', id), 'job', job)
  end
  redis.call('SET', key('unindexed'), job.unread and job.number or job.number - 1)
  if work >= BATCH_WORK then
    break
  end
end
if #ids == 0 then
  redis.call('DEL', key('unindexed'))
end
return #ids == 0 and 'done' or 'indexing'
