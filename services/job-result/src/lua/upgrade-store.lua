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
local BATCH_RUNS = 5000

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

-- The first release kept a run's result in the events alone. Returns the latest result of each member, by its id.
local function summaries_of(job)
  local summaries, cursor = {}, '-'
  repeat
    local entries = redis.call('XRANGE', key('job', job.id, 'events'), cursor, '+', 'COUNT', 1000)
    for _, entry in ipairs(entries) do
      local event = cjson.decode(entry[2][2])
      cursor = entry[1]
      if event.type == 'result' then
        summaries[event.agent] = summary_of(event, cursor)
      end
    end
  until #entries < 1000
  return summaries
end

local ids, runs = redis.call('ZREVRANGEBYSCORE', key('jobs'), newest, 0, 'LIMIT', 0, BATCH_JOBS), 0
for _, id in ipairs(ids) do
  local job = load_job(id)
  if not job.sequence then
    local summaries = summaries_of(job)
    index_job(job)
    each_run(job, function(uid, run)
      run.result = summaries[run.id]
      write_json(key('job', id, 'runs'), uid, run)
      index_run(job, uid, run, true)
    end)
    queue_large_output(job)
    write_json(key('job', id), 'job', job)
    runs = runs + job.total
  end
  redis.call('SET', key('unindexed'), job.number - 1)
  if runs >= BATCH_RUNS then
    break
  end
end
if #ids == 0 then
  redis.call('DEL', key('unindexed'))
end
return #ids == 0 and 'done' or 'indexing'
