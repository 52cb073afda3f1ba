-- Members.
--
-- members   hash: uid -> the member, as JSON (StoredMember in member-store.ts)
-- facts     hash: uid -> its facts, as JSON. Apart, because scripts never need to decode them.
-- ids       hash: id -> uid
-- removed   sorted set: uid -> when it was removed, for the latest of the members that were
-- groups    hash: name -> target
-- changes   stream: `kind` (see MemberChange, or groups), and for a member its `uid`, its new state as
--           `member`, and its new `facts` if they are small
--
-- lease:ID:evictions   hash: "UID:CONNECTION" -> "removed" or "replaced", for streams that the
--                      lease's publisher must end

-- @include @muster/runtime/lua/change-log.lua
-- @include ./observations.lua

local REMOVALS_KEPT = 100000

local function load_member(uid)
  return read_json(key('members'), uid)
end

local function save_member(member, kind, ...)
  member.revision = (member.revision or 0) + 1
  local text = cjson.encode(member)
  redis.call('HSET', key('members'), member.uid, text)
  log_change(kind, 'uid', member.uid, 'member', text, ...)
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

local function delete_member(member)
  save_member(member, 'removed')
  redis.call('HDEL', key('members'), member.uid)
  redis.call('HDEL', key('facts'), member.uid)
  forget_observations(member.uid)
  redis.call('HDEL', key('ids'), member.id)
  redis.call('ZADD', key('removed'), now, member.uid)
  redis.call('ZREMRANGEBYRANK', key('removed'), 0, -REMOVALS_KEPT - 1)
  evict(member, 'removed')
end

-- An agent that hears of its removal exits. A record that is merely missing may come back with a restore.
local function was_removed(uid)
  return redis.call('ZSCORE', key('removed'), uid) ~= false
end

local function has_finalizers(member)
  return next(member.finalizers or {}) ~= nil
end
