-- The events of a finished job move to the file service, oldest first, in segments. A segment is stored there before
-- one script records it here and deletes its events. So at every moment each event is in Redis or in a recorded segment.
--
-- job:ID:segments   stream: `sha256`, under the cursor of the segment's last event
-- discarded         sorted set: the hashes of the segments that the file service is to delete

local function discard_segment(sha256)
  redis.call('ZADD', key('discarded'), now, sha256)
end

local function discard_segments(job)
  local segments = key('job', job.id, 'segments')
  for _, entry in ipairs(job.moved and redis.call('XRANGE', segments, '-', '+') or {}) do
    discard_segment(entry[2][2])
  end
  redis.call('UNLINK', segments)
end

-- The hash of the segment that has the event after this cursor, unless that event is in Redis.
local function segment_after(job, cursor)
  for _, entry in ipairs(job.moved and redis.call('XRANGE', key('job', job.id, 'segments'), cursor, '+', 'COUNT', 2) or {}) do
    if entry[1] ~= cursor then
      return entry[2][2]
    end
  end
end
