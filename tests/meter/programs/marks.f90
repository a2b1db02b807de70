program marks
  use trace_meter
  implicit none
  logical :: listening
  character(len=20) :: padded = 'solve'

  call trace_meter_start(listening)
  print '(i0)', merge(1, 0, listening)
  call trace_meter_mark('SteelBlue', 'assemble')
  call execute_command_line('sleep 0.2')
  call trace_meter_mark('#ff8800  ', padded)
  call execute_command_line('sleep 0.1')
  call trace_meter_stop()
end program marks
