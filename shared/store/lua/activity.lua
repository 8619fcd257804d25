-- Logs one piece of a host's event, unless another scheduler has.
--
-- KEYS: the event's mark, which says how much of it has been logged
-- ARGV: the mark that the piece starts at, the mark after it, the mark's seconds, the commands that log it as JSON
-- Returns the mark as it now stands.
local mark = redis.call('GET', KEYS[1]) or '0'
if mark ~= ARGV[1] then return mark end

redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
for _, command in ipairs(cjson.decode(ARGV[4])) do
  redis.call(unpack(command))
end
return ARGV[2]
