-- Reads a job's events for a watcher. It leaves out a `lost` that the true result has since replaced, and
-- gives the payloads of a sensitive job to its owner alone.
--
-- input    job; cursor; reader: the uid of the watcher's token
-- returns  { the job, { { id, event, payload }... }, the new cursor, 1 if there may be more }, or if the next
--          events have moved, { the job, {}, the same cursor, 1, the hash of their segment }
-- refuses  NOT_FOUND

-- @include ./jobs.lua
-- @include ./read-stream.lua
-- @include ./segments.lua

local job = load_job(input.job)
if not job then
  return no_such_job()
end
local segment = segment_after(job, input.cursor)
if segment then
  return { cjson.encode(job), {}, input.cursor, 1, segment }
end
local withheld = job.sensitive and (job.erased or job.owner ~= input.reader)

return {
  cjson.encode(job),
  read_stream(key('job', job.id, 'events'), input.cursor, function(id, fields)
    local event = cjson.decode(fields[2])
    local replaced = event.status == 'lost' and read_json(key('job', job.id, 'runs'), event.uid).status ~= 'lost'
    if replaced or (withheld and event.offset) then
      return nil
    end
    local payload = not withheld and event.payload and redis.call('HGET', key('job', job.id, 'payloads'), event.payload)
    return { id, fields[2], payload or false }, #fields[2] + #(payload or '')
  end)
}
