-- For wrk: asks for each user of a file in turn, and ends with a line of JSON.
local requests, turn = {}, 0

function init(args)
  for user in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("GET", "/v1/recommend?n=10&user=" .. user)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"interval": %g, "p99": %g, "failures": %d}', summary.duration / summary.requests / 1e6,
    latency:percentile(99) / 1e6, errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
