-- Erases what is secret in jobs, and deletes jobs, some time after they finished.
--
-- input    sensitiveRetentionMs; retentionMs
-- returns  1 if there may be more to do
-- emits    expired

-- @include ./jobs.lua

local BATCH = 100

local function due(index, after_ms)
  return redis.call('ZRANGEBYSCORE', key(index), 0, now - after_ms, 'LIMIT', 0, BATCH)
end

local secrets = due('secrets', input.sensitiveRetentionMs)
for _, id in ipairs(secrets) do
  redis.call('ZREM', key('secrets'), id)
  redis.call('HDEL', key('job', id), 'invocation')
  local job = load_job(id)
  if job.sensitive then
    redis.call('UNLINK', key('job', id, 'payloads'))
    job.erased = true
    write_json(key('job', id), 'job', job)
  end
end

local expired = due('finished', input.retentionMs)
for _, id in ipairs(expired) do
  for _, index in ipairs({ 'finished', 'secrets', 'jobs' }) do
    redis.call('ZREM', key(index), id)
  end
  if load_job(id).counts.lost > 0 then
    local runs = redis.call('HGETALL', key('job', id, 'runs'))
    for i = 1, #runs, 2 do
      unlist_run(id, runs[i], cjson.decode(runs[i + 1]))
    end
  end
  redis.call('UNLINK', key('job', id), key('job', id, 'runs'), key('job', id, 'events'), key('job', id, 'payloads'))
  record_change('expired', load_job(id))
end

return (#secrets == BATCH or #expired == BATCH) and 1 or 0
