-- Finishes a worker thread's last job, then claims its next, in one round trip.
--
-- KEYS: the queue, RQ's registry of started jobs (scored by the end of each lease)
-- ARGV: the lease to finish or '', the new lease's name or '' to claim none, lease seconds, worker name, RQ date
-- Returns the lease and the job's hash, or nothing.
local queue, leases = KEYS[1], KEYS[2]
local finished, execution = ARGV[1], ARGV[2]

-- A lease that ran out is gone, and its job belongs to whoever got it next.
-- A timer's name may have been set again meanwhile; then the hash is that of the next run.
if finished ~= '' and redis.call('ZREM', leases, finished) == 1 then
  local job = 'rq:job:' .. string.match(finished, '^[^:]+')
  local status, lease = unpack(redis.call('HMGET', job, 'status', 'lease'))
  if status == 'started' and lease == finished then redis.call('DEL', job) end
end

while execution ~= '' do
  local id = redis.call('LPOP', queue)
  if not id then return end
  local job = 'rq:job:' .. id
  -- Otherwise it was cancelled, or set again as a timer, after it was queued.
  if redis.call('HGET', job, 'status') == 'queued' then
    local lease = id .. ':' .. execution
    redis.call('HSET', job, 'status', 'started', 'lease', lease, 'worker_name', ARGV[4], 'started_at', ARGV[5])
    redis.call('ZADD', leases, redis.call('TIME')[1] + ARGV[3], lease)
    return {lease, redis.call('HGETALL', job)}
  end
end
