-- Members.
--
-- members   hash: uid -> the member, as JSON (StoredMember in member-store.ts)
-- facts     hash: uid -> its facts, as JSON. Apart, because scripts never need to decode them.
-- ids       hash: id -> uid
-- groups    hash: name -> target
-- changes   stream: `kind` (joined, labelled, online, away, facts, cloned, removed or groups), and
--           for a member its `uid` and its new state as `member`
--
-- lease:ID:evictions   hash: "UID:CONNECTION" -> "removed" or "replaced", for streams that the
--                      lease's publisher must end

local function record_change(kind, ...)
  redis.call('XADD', key('changes'), 'MAXLEN', '~', 100000, '*', 'kind', kind, ...)
end

local function load_member(uid)
  return read_json(key('members'), uid)
end

local function save_member(member, kind)
  local text = cjson.encode(member)
  redis.call('HSET', key('members'), member.uid, text)
  record_change(kind, 'uid', member.uid, 'member', text)
end

local function stream_name(uid, connection)
  return uid .. ':' .. string.format('%d', connection)
end

-- Takes a member's stream away from the publisher that has it, if any has.
local function evict(member, reason)
  if member.lease then
    redis.call('SREM', key('lease', member.lease, 'members'), member.uid)
    redis.call('HSET', key('lease', member.lease, 'evictions'), stream_name(member.uid, member.connection), reason)
  end
end
