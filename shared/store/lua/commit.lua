-- Applies one transition, or nothing if a record that it read has changed since. It knows no rules.
--
-- ARGV[1] is JSON in which every value is a string, since cjson would round numbers:
--   versions  [[record key, version as read, '0' if absent], ...]
--   commands  [[command, argument, ...], ...]
--   jobs      [[flag key, job ID, field, value, ...], ...]
--   queue     the key of RQ's queue
--   changed   a set that exists while an export runs, and collects the keys written
local transition = cjson.decode(ARGV[1])

for _, read in ipairs(transition.versions) do
  local version = string.match(redis.call('GETRANGE', read[1], 0, 31), '%d+') or '0'
  if version ~= read[2] then return 0 end
end

local exporting = redis.call('EXISTS', transition.changed) == 1
for _, command in ipairs(transition.commands) do
  redis.call(unpack(command))
  if exporting then
    local removes = command[1] == 'DEL' or command[1] == 'UNLINK'
    redis.call('SADD', transition.changed, unpack(command, 2, removes and #command or 2))
  end
end

-- The flag names the last job with the same call. While that one is still queued it will see this
-- transition's writes, so a second is not needed. Starting a job thus clears its flag, under any RQ worker.
for _, job in ipairs(transition.jobs) do
  local duplicate = redis.call('GET', job[1])
  if not duplicate or redis.call('HGET', 'rq:job:' .. duplicate, 'status') ~= 'queued' then
    redis.call('SET', job[1], job[2], 'EX', 60)
    redis.call('HSET', 'rq:job:' .. job[2], unpack(job, 3))
    redis.call('RPUSH', transition.queue, job[2])
  end
end
return 1
