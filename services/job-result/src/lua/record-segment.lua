-- Records a segment that the file service has stored, and deletes its events. Safe to repeat.
--
-- input    job; first and last: the cursors of its events; sha256

-- @include ./jobs.lua
-- @include ./segments.lua

local job = load_job(input.job)
local events, segments = key('job', input.job, 'events'), key('job', input.job, 'segments')
local entries = redis.call('XRANGE', events, '-', input.last)

if not job or not entries[1] or entries[1][1] ~= input.first then
  -- The job has expired, or another replica came first, perhaps with this very segment.
  local recorded = redis.call('XRANGE', segments, input.last, input.last)[1]
  if not recorded or recorded[2][2] ~= input.sha256 then
    discard_segment(input.sha256)
  end
  return
end

redis.call('XADD', segments, input.last, 'sha256', input.sha256)
for _, entry in ipairs(entries) do
  local number = cjson.decode(entry[2][2]).payload
  redis.call('XDEL', events, entry[1])
  if number then
    redis.call('HDEL', key('job', job.id, 'payloads'), number)
  end
end
job.moved = true
write_json(key('job', job.id), 'job', job)
redis.call('ZADD', key('unmoved'), 0, job.id)
