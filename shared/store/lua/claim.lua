-- Finishes a worker thread's last job, then claims its next, in one round trip.
--
-- KEYS: the queue, RQ's registry of started jobs (scored by the end of each lease)
-- ARGV: the lease to finish or '', the new lease's name or '' to claim none, lease seconds, worker name, RQ date
-- Returns the lease and the job's hash, or nothing.
local queue, leases = KEYS[1], KEYS[2]
local finished, execution = ARGV[1], ARGV[2]

-- A lease that ran out is gone, and its job belongs to whoever got it next.
if finished ~= '' and redis.call('ZREM', leases, finished) == 1 then
  redis.call('DEL', 'rq:job:' .. string.match(finished, '^[^:]+'))
end

while execution ~= '' do
  local id = redis.call('LPOP', queue)
  if not id then return end
  local job = 'rq:job:' .. id
  if redis.call('EXISTS', job) == 1 then
    local lease = id .. ':' .. execution
    redis.call('HSET', job, 'status', 'started', 'worker_name', ARGV[4], 'started_at', ARGV[5])
    redis.call('ZADD', leases, redis.call('TIME')[1] + ARGV[3], lease)
    return {lease, redis.call('HGETALL', job)}
  end
end
