-- Reads the runs that have started or ended since a cursor. It reads no payload.
--
-- input    job; cursor, or "" to begin at the job's last event
-- returns  { the job, { uid, run, uid, run... }, the new cursor, 1 if there may be more }
-- refuses  NOT_FOUND

-- @include ./jobs.lua

local PAGE_ENTRIES = 2000

local job = load_job(input.job)
if not job then
  return no_such_job()
end
local events = key('job', job.id, 'events')
if input.cursor == '' then
  local last = redis.call('XREVRANGE', events, '+', '-', 'COUNT', 1)[1]
  return { cjson.encode(job), {}, last and last[1] or '0-0', 0 }
end

local entries = redis.call('XRANGE', events, input.cursor, '+', 'COUNT', PAGE_ENTRIES)
local runs, seen, cursor = {}, {}, input.cursor
for _, entry in ipairs(entries) do
  local event = cjson.decode(entry[2][2])
  local changes_status = event.type == 'started' or event.type == 'result'
  if entry[1] ~= input.cursor and changes_status and event.uid and not seen[event.uid] then
    seen[event.uid] = true
    table.insert(runs, event.uid)
    table.insert(runs, redis.call('HGET', key('job', job.id, 'runs'), event.uid))
  end
  cursor = entry[1]
end
return { cjson.encode(job), runs, cursor, #entries == PAGE_ENTRIES and 1 or 0 }
