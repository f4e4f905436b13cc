KERNEL_UNAME ?= $(shell uname -r)
modules:
	$(MAKE) -C /lib/modules/$(KERNEL_UNAME)/build M=$(CURDIR) modules
clean:
