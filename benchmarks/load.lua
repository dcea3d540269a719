-- Sends one request over and over, and checks every reply. @N@ stands for a rising number, and @FEW@ for one
-- of a hundred. Any further arguments are keys, which take turns.
local method, path, body, expected, first, keys
local threads = {}

function setup(thread) table.insert(threads, thread) end

function init(args)
  method, path, body, expected, first = args[1], args[2], args[3], args[4], tonumber(args[5])
  keys = {unpack(args, 6)}
  sent, wrong = 0, 0
end

function request()
  sent = sent + 1
  local number = string.format("%d", first + sent)
  local text = body:gsub("@N@", number):gsub("@FEW@", math.random(100))
  if #keys > 0 then wrk.headers["Authorization"] = "Bearer " .. keys[sent % #keys + 1] end
  return wrk.format(method, (path:gsub("@N@", number)), nil, text ~= "" and text or nil)
end

function response(status, headers, reply)
  if status ~= 200 or not reply:find(expected, 1, true) or reply:find('"isError":true', 1, true) then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  io.write(string.format(
    '{"calls": %d, "seconds": %f, "failed": %d, "median_ms": %f, "p99_ms": %f}\n',
    summary.requests, summary.duration / 1e6, failed, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
