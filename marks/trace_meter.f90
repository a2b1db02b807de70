! Marks the phases of a program for trace-meter. Compiled modules differ between compilers, so
! compile this file with your program, and link with -ltrace_meter.
module trace_meter
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char
  implicit none
  private
  public :: trace_meter_start, trace_meter_mark, trace_meter_stop

  ! Spares the making of C strings when no meter listens.
  logical, save :: metered = .false.

  interface
    integer(c_int) function c_start() bind(c, name='trace_meter_start')
      import :: c_int
    end function c_start

    subroutine c_mark(color, label) bind(c, name='trace_meter_mark')
      import :: c_char
      character(kind=c_char), intent(in) :: color(*), label(*)
    end subroutine c_mark

    ! Ends the phase, and turns marks off until the next start.
    subroutine trace_meter_stop() bind(c, name='trace_meter_stop')
    end subroutine trace_meter_stop
  end interface

contains

  ! Turns marks on. listening tells whether the program runs under a meter.
  subroutine trace_meter_start(listening)
    logical, intent(out), optional :: listening
    metered = c_start() /= 0
    if (present(listening)) listening = metered
  end subroutine trace_meter_start

  ! Begins a phase, which lasts until the next mark or the stop.
  ! color is an X11 name, '#rrggbb', or '' to have one chosen. Trailing blanks are dropped.
  subroutine trace_meter_mark(color, label)
    character(len=*), intent(in) :: color, label
    if (metered) call c_mark(trim(color) // c_null_char, trim(label) // c_null_char)
  end subroutine trace_meter_mark

end module trace_meter
