-- The messages that wait to be sent. A script adds them along with the change that they tell of.
--
-- notifications         hash: name -> NotificationRecord in notification-store.ts, as JSON
-- notification:NAME     hash: `failures`, `error`, `retryAt`, `deliveredAt` and `dropped`
-- outbox:NAME           list, oldest first: { id, at, storedAt, event }, as JSON
-- failing               set: the runbooks whose last execution failed
-- digest:KIND           hash: a member's id or a schedule's name -> a count, until they are told of in one message
-- digest:KIND:times     hash: `first` and `last`, when the digest was begun and added to

-- @include ./work.lua

local function has(list, item)
  for _, each in ipairs(list) do
    if each == item then
      return true
    end
  end
  return false
end

local function wants(notification, notice)
  for _, topic in ipairs(notice.topics) do
    if has(notification.on, topic) then
      return not notice.needs or has(notification.on, notice.needs)
    end
  end
  return false
end

-- `notice` is a Notice of events.ts. `limit` is how many messages may wait for one notification.
local function notify(notice, limit)
  if notice.fails then
    redis.call('SADD', key('failing'), notice.fails)
  elseif notice.recovers and redis.call('SREM', key('failing'), notice.recovers) == 0 then
    return
  end
  local message = cjson.encode({ id = notice.id, at = wall, storedAt = now, event = notice.event })
  for _, text in ipairs(redis.call('HVALS', key('notifications'))) do
    local notification = cjson.decode(text)
    if wants(notification, notice) then
      local outbox = key('outbox', notification.name)
      if redis.call('RPUSH', outbox, message) > limit then
        redis.call('LPOP', outbox)
        redis.call('HINCRBY', key('notification', notification.name), 'dropped', 1)
      end
      enqueue('notification', notification.name)
    end
  end
end

local function add_to_digest(kind, name, count)
  redis.call('HINCRBY', key('digest', kind), name, count)
  redis.call('HSET', key('digest', kind, 'times'), 'last', now)
  if redis.call('HSETNX', key('digest', kind, 'times'), 'first', now) == 1 then
    enqueue('digest', kind)
  end
end
