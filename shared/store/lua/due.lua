-- Queues the timers that are due and the jobs whose worker has died, ahead of other work.
-- It is atomic and reads Redis's clock, so any number of schedulers may run it.
--
-- KEYS: the timers, the queue, RQ's registries of started and of failed jobs
-- Returns the milliseconds until the next timer, or -1 if there is none.
local timers, queue, leases, failed = unpack(KEYS)
local time = redis.call('TIME')
local now = string.format('%d.%06d', time[1], time[2])

local function queue_first(id)
  redis.call('HSET', 'rq:job:' .. id, 'status', 'queued')
  redis.call('LPUSH', queue, id)
end

local due = redis.call('ZRANGEBYSCORE', timers, '-inf', now, 'LIMIT', 0, 1000)
for position = #due, 1, -1 do
  redis.call('ZREM', timers, due[position])
  queue_first(due[position])
end

for _, lease in ipairs(redis.call('ZRANGEBYSCORE', leases, '-inf', now, 'LIMIT', 0, 1000)) do
  local id = string.match(lease, '^[^:]+')
  local job = 'rq:job:' .. id
  redis.call('ZREM', leases, lease)
  if redis.call('HGET', job, 'status') == 'started' then
    if redis.call('HINCRBY', job, 'retries_left', -1) >= 0 then
      queue_first(id)
    else
      redis.call('HSET', job, 'status', 'failed', 'cause', 'its worker process died each time that it ran')
      redis.call('ZADD', failed, '+inf', id)
    end
  end
end

local next_timer = redis.call('ZRANGE', timers, 0, 0, 'WITHSCORES')[2]
return next_timer and math.max(0, math.ceil((next_timer - now) * 1000)) or -1
